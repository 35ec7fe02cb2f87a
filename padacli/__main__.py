from padacli.cli import main

main()
