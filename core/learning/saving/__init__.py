"""What a task taught goes into memory here: facts, SOPs, their files and their shapes."""
