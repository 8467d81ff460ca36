from retiloop.cli import main

main()
