"""Jobs on real clusters of the engines that Joist translates plans for."""
