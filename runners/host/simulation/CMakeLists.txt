# A clock, threads, a disk and workers that a seed replays, for the tests of the host and engines.
joist_add_library(joist_simulation PUBLIC joist_host)
