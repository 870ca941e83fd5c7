"""Calls a compiled method by its address, so that it and its caller are each compiled only once."""

import functools
from typing import Any, NamedTuple

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, signature
from numba.extending import lower_builtin, models, register_model

from regretlab.simulator.jit.compiling import Kernel
from regretlab.simulator.jit.modes import is_safe
from regretlab.simulator.jit.pinning import WORD, InTable, PinnedType, pin, word_at
from regretlab.simulator.jit.read_only import with_access
from regretlab.simulator.jit.side_by_side import postpone

_LOOP_METHODS = ("score", "present", "learn", "answer")


class Link:
    """A function pointer, held as a field of a pinned tuple (one that is passed by pointer).

    Compiled code calls the field like a method, which runs `owner`'s method `name`. `owner` is
    pinned too, and the result must hold no new array. Without such a method the call does nothing,
    and returns zeros and empty arrays of the type of `otherwise`.
    """

    def __init__(
        self, owner: Any, name: str, *arguments: Any, otherwise: Any = None, at_once: bool = False
    ) -> None:
        """The arguments, and `otherwise`, are numba's types or values of those types.

        While compiling is postponed, `otherwise` stands for the result, unless it is `at_once`.
        """
        kinds, self._owner = tuple(map(type_of, arguments)), owner
        self.words, self.result = (0, 0), type_of(otherwise)
        method = getattr(getattr(owner, "_unpinned", None), name, None)
        if method and (at_once or not postpone(method, (owner._numba_type, *kinds))):
            compiled = method.compiled((owner._numba_type, *kinds), for_python=False)
            address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
            self.words, self.result = (address, owner._address), compiled.signature.return_type
        self._numba_type_ = _LinkType(kinds, self.result)


def linked(component: Any) -> Any:
    """Pin a built-in learner or user, and have Python call its methods by address too.

    They then run the machine code that the step loop runs, and are not compiled a second time.
    """
    pinned = pin(component)
    if pinned is not component:
        pinned.__class__, pinned._entries = _linked_class(pinned.__class__), {}
    return pinned


@functools.cache
def _linked_class(cls: Any) -> type:
    names = (name for name in _LOOP_METHODS if hasattr(cls, name))
    methods = {name: functools.partialmethod(_call_by_address, name) for name in names}
    return type(cls.__name__, (cls,), {"__module__": cls.__module__, **methods})


def _call_by_address(owner: Any, name: str, *arguments: Any) -> Any:
    key = name, is_safe(), compute_fingerprint(arguments)
    if key not in owner._entries:
        kinds = [with_access(type_of(one), True) for one in arguments]  # as the loop has them
        link = Link(owner, name, *kinds, at_once=True)
        link._owner = None  # which holds the link, and should be freed without a collection
        holder = pin(_Holder(link))
        entry = _CALL.dispatcher.compile((holder._numba_type, types.Tuple(kinds)))
        owner._entries[key] = functools.partial(entry, holder)
    return owner._entries[key](arguments)


class _Holder(NamedTuple):
    method: Link


def _call(holder: Any, arguments: Any) -> Any:
    return holder.method(*arguments)


_CALL = Kernel(_call)


def type_of(thing: Any) -> types.Type:
    return thing if isinstance(thing, types.Type) else numba.typeof(thing)


def tuple_type(cls: type, *members: Any) -> types.Type:
    return types.BaseTuple.from_types(list(map(type_of, members)), cls)


class _LinkType(InTable):
    size = 2

    def __init__(self, arguments: tuple[types.Type, ...], result: types.Type) -> None:
        self.arguments, self.result = arguments, result
        super().__init__(f"link{arguments} -> {result}")

    @property
    def key(self) -> Any:
        return self.arguments, self.result

    def method(self, owner: PinnedType, place: int) -> types.Type:
        return types.BoundFunction(_template(self, place), owner)


register_model(_LinkType)(models.OpaqueModel)


@functools.cache
def _template(link: _LinkType, place: int) -> type:
    class Call(AbstractTemplate):
        key, gives_views = object(), True

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return signature(link.result, *link.arguments, recvr=self.this)

    @lower_builtin(Call.key, types.VarArg(types.Any))
    def call(context: Any, builder: Any, typed: Any, arguments: Any) -> Any:
        table, kinds = arguments[0], typed.args  # the owner's pointer is like the table's
        function_type = context.call_conv.get_function_type(link.result, kinds)
        function = word_at(builder, table, place, function_type.as_pointer())
        result = cgutils.alloca_once_value(builder, context.get_constant_null(link.result))
        with builder.if_then(cgutils.is_not_null(builder, function), likely=True):
            owner = word_at(builder, table, place + 1, WORD.as_pointer())
            status, value = context.call_conv.call_function(
                builder, function, link.result, kinds, [owner, *arguments[1:]]
            )
            with builder.if_then(status.is_error, likely=False):
                context.call_conv.return_status_propagate(builder, status)
            builder.store(value, result)
        return builder.load(result)

    return Call
