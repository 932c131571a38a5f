"""Jobs that outlive their server: recovery, update and the state directory."""
