from covfuzz.cli import main

main()
