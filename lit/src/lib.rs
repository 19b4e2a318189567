//! Finds tests, runs their RUN lines and reports the verdicts.
