from toolbarn.cli import main

raise SystemExit(main())
