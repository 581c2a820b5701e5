from console.commands.main import main

raise SystemExit(main())
