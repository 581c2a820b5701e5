# The monitor's image. In a clone:  docker build --file deploy/Dockerfile --tag agent-console .
# Any base will do that has Python 3.11 or newer, with its venv module.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
COPY pyproject.toml constraints.txt README.md /source/
COPY console /source/console
COPY store /source/store
RUN python3 -m venv /opt/agent-console \
    && /opt/agent-console/bin/pip install --quiet --no-cache-dir --constraint /source/constraints.txt \
        '/source[postgres,kubernetes,metrics,apprise]'

FROM ${BASE}
COPY --from=build /opt/agent-console /opt/agent-console
RUN echo 'monitor:x:10001:10001::/tmp:/bin/sh' >>/etc/passwd \
    && echo 'monitor:x:10001:' >>/etc/group \
    && mkdir /workspace \
    && chown 10001:10001 /workspace
ENV PATH=/opt/agent-console/bin:/usr/local/bin:/usr/bin:/bin AGENT_CONSOLE_WORKSPACE=/workspace LANG=C.UTF-8
USER 10001:10001
WORKDIR /workspace
ENTRYPOINT ["agent-console"]
CMD ["monitor"]
