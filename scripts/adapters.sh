# Sourced after common.sh, by the scripts that set up a cluster engine.
# shellcheck shell=bash

# Makes build/lib/joist/joist-ENGINE.jar from runners/ENGINE/java and the Java that engines share.
build_adapter() {
  local engine=$1 key output
  key=$(find runners/cluster/java "runners/$engine/java" -type f -print0 | LC_ALL=C sort -z |
    xargs -0 sha256sum | sha256sum | cut -c1-16)
  output="$JOIST_CACHE/joist-$engine-$key"
  mkdir -p "$JOIST_CACHE" build/lib/joist
  (
    flock 9  # Another clone may be building the same one.
    [[ -e "$output/complete" ]] && exit
    echo "Building the adapter for $engine"
    rm -rf "$output"
    MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC" \
      mvn --batch-mode --quiet --file "runners/$engine/java/pom.xml" -Djoist.output="$output" \
      compiler:compile jar:jar
    touch "$output/complete"
  ) 9>"$JOIST_CACHE/joist-$engine.lock"
  ln -sfn "$output/joist-$engine.jar" "build/lib/joist/joist-$engine.jar"
}
