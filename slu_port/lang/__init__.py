"""What is true of particular languages and scripts. A rule is off for a language that it omits."""
