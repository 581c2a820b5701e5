from console.commands.main import main

main()
