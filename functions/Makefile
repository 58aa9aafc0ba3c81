# `sam build` runs this from the project's root. Both functions get the same bundle.
build-ApiFunction build-MigrateFunction:
	@$(MAKE) --no-print-directory bundle OUT="$(ARTIFACTS_DIR)"
