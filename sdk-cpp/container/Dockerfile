# An image whose entry point is your own C++ pipeline program, which follows Beam's container
# contract. It must be the very build that submits the job, or that serves its expansions.
#
#   docker build -f sdk-cpp/container/Dockerfile --build-arg PROGRAM=wordcount -t wordcount build/bin
#   build/bin/wordcount --environment_type DOCKER --environment_config wordcount ...
#
# Or, as a worker pool beside a runner's own processes:
#
#   docker run --network host wordcount --worker_pool
FROM debian:12-slim

ARG PROGRAM
COPY ${PROGRAM} /opt/joist/worker

ENTRYPOINT ["/opt/joist/worker"]
