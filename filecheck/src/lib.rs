//! Checks text against the directives of a check file.
