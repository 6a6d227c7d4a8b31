from depthwidth.cli.main import main

main()
