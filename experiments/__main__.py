from regretlab.experiments.cli import main

main()
