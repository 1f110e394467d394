from comoment.cli import main

main()
