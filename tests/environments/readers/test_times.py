import pandas as pd
import pytest

from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.environments.readers.logs import read_log
from regretlab.simulator.errors import InputError

NOON = 1706702400  # 2024-01-31 12:00:00 UTC
MIDNIGHT = NOON - 12 * 3600


@pytest.fixture
def read(write):
    def log_with(*times, **options):
        rows = "".join(f"u;{row};{time}\n" for row, time in enumerate(times))
        return read_log(write("user;item;time\n" + rows), **options)

    return log_with


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1706702400", NOON),
        ("1706702400.25", NOON + 0.25),
        ("1706702400,25", NOON + 0.25),
        ("1706702400,125", NOON + 0.125),
        ("1,706,702,400", NOON),
        ("1.7067024E+09", NOON),
        ("17067024005", NOON + 0.5),
        ("1706702400250", NOON + 0.25),
        ("1706702400250000", NOON + 0.25),
        ("1706702400250000000", NOON + 0.25),
        ("-2.5", -2.5),
        ("45322.5416666667", NOON + 3600),
        ("20240131", MIDNIGHT),
        ("20240131120000", NOON),
        ("2024-01-31", MIDNIGHT),
        ("2024-01-31 12:00", NOON),
        ("2024-01-31T12:00:00.25Z", NOON + 0.25),
        ("2024-01-31T13:00:00+01:00", NOON),
        ("2024-01-31 07:00:00 -0500", NOON),
        ("2024-01-31 12:00:00 UTC", NOON),
        ("2024-01-31 12:00:00,250", NOON + 0.25),
        ("2024/01/31 12:00:00", NOON),
        ("31.01.2024 12:00", NOON),
        ("1/31/2024 12:00:00 AM", MIDNIGHT),
        ("31.01.2024, 12:00", NOON),
        ("31 Jan 2024", MIDNIGHT),
        ("31-Jan-24", MIDNIGHT),
        ("31/Jan/2024:13:00:00 +0100", NOON),
        ("Wed, 31 Jan 2024 12:00:00 GMT", NOON),
        ("2024-01-31 14:00:00+02", NOON),
        ("January 31, 2024, 1:00 PM", NOON + 3600),
    ],
)
def test_forms_of_one_time(read, text, seconds):
    assert read(text).times.tolist() == [seconds]


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("1706702400000000002", "1706702400000000001"),
        ("1706702400.000000002", "1706702400.000000001"),
        ("2024-01-31T12:00:00.000000002", "2024-01-31T12:00:00.000000001"),
        ("2024/01/31 12:00:00.000000002", "2024/01/31 12:00:00.000000001"),
        ("2024-01-31T12:00:00", "2024-01-31T12:30:00+01:00"),
        ("1706702401", "17067024005"),
        ("10", "9"),
    ],
)
def test_order_loses_no_precision(read, later, earlier):
    assert read(later, earlier, vouch_for=["time"]).items.tolist() == [1, 0]


def test_a_counter_keeps_one_unit(read):
    assert read(0, 4_900_000_000, 5_100_000_000).times.tolist() == [0, 4.9e9, 5.1e9]


def test_day_and_month(read):
    with pytest.raises(InputError, match=r"line 3: .*'01/02/2024'.*--dates day-first"):
        read("01/01/2024", "01/02/2024")
    for open_date in ("31/01/24", "03/04/2024 +0100", "03.04.2024 1:00 PM"):
        with pytest.raises(InputError, match="--dates"):
            read(open_date)
    first_of_february = MIDNIGHT + 86_400
    assert read("01/02/2024", dates="day-first").times[0] == first_of_february
    assert read("2/1/24", dates="month-first").times[0] == first_of_february
    assert read("01/02/2024", "31/01/2024").times.tolist() == [MIDNIGHT, first_of_february]
    with pytest.raises(InputError, match=r"line 3: .*not a day-first date"):
        read("31/01/2024", "01/31/2024")


def test_date_and_time_in_two_columns(write):
    assert read_log(write("user,item,date,time\nu,a,2024-01-31,12:00\n")).times[0] == NOON
    assert read_log(write("user,item,date\nu,a,2024-01-31\n")).times[0] == MIDNIGHT


@pytest.mark.parametrize("good", ["1706702400", "2024-01-31"])
@pytest.mark.parametrize(
    "bad", ["nan", "inf", "now", "12:30", "Jan 31", "2024-02-30", "9999-01-01", "1e30"]
)
def test_an_unreadable_time_is_refused_with_its_line(read, good, bad):
    with pytest.raises(InputError, match=f"line 4: the time '{bad}'"):
        read(good, good, bad)


@pytest.mark.parametrize(
    "clocks", [("120000", "013105"), ("120000", "13105"), ("120000.0", "13105.0")]
)
@pytest.mark.parametrize("days", [("20240131", "20240201"), ("31.01.2024", "01.02.2024")])
def test_a_date_beside_a_clock_in_digits(write, days, clocks):
    rows = "".join(f"u,{item},1,0,{day},{clock}\n" for item, day, clock in zip("ab", days, clocks))
    path = write("user,item,position,click,date,time\n" + rows)
    expected = [NOON, MIDNIGHT + 86_400 + 3600 + 31 * 60 + 5]
    assert read_log(path, columns="click=none").times.tolist() == expected
    assert read_impressions(path).pairs.tolist() == [0, 1]


def test_a_small_number_beside_a_date_is_refused_with_flags_that_work(write):
    path = write("user,item,date,time\nu,a,2024-01-31,1200\nu,b,2024-01-31,105\n")
    with pytest.raises(InputError, match="'time' stands beside 'date'") as refusal:
        read_log(path)
    for flag, settings, times in [
        ("--columns time=date", {"columns": "time=date"}, [MIDNIGHT] * 2),
        ("--columns date=none", {"columns": "date=none"}, [105, 1200]),
        ("'%Y-%m-%d %H%M'", {"time_format": "%Y-%m-%d %H%M"}, [MIDNIGHT + 3900, NOON]),
    ]:
        assert flag in str(refusal.value)
        assert read_log(path, **settings).times.tolist() == times


@pytest.mark.parametrize("real", ["1706702400", "1706702400000", "2024-01-31 12:00:00"])
@pytest.mark.parametrize("nothing", ["0", "-1", "0000-00-00 00:00:00", "1970-01-01T00:00:00Z"])
def test_a_placeholder_among_dates_is_no_time(read, real, nothing):
    log = read(real, nothing, real)
    assert log.times.tolist() == [NOON, NOON]
    assert "skipped 1 row with no time, but 0 or the like (line 3)" in log.notes[0]


def test_a_placeholder_in_an_impression_log():
    shown = pd.DataFrame({"item": [*"abc"], "position": 1, "click": [0, 0, 1]})
    assert read_impressions(shown.assign(time=[NOON, 0, NOON])).n_requests == 2
    assert read_impressions(shown.assign(time=[5, 0, 9])).n_requests == 3
