"""The Markdown under memory/, which the familiar and the operator both write."""
