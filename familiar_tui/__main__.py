from familiar_tui.cli import main

main(prog_name="familiar")
