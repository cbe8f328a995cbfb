"""The rules, as pure functions of plain data. `verdict.judge` applies them all to one described commit."""
