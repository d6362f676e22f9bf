"""A reply as text: split into messages, and posted at a typist's pace or as it is written."""
