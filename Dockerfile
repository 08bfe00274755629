FROM python:3.13-slim AS build
WORKDIR /source
COPY requirements.txt requirements-dev.txt ./
RUN python -m venv /opt/ump && /opt/ump/bin/pip install --no-cache-dir -r requirements.txt
COPY . .
RUN /opt/ump/bin/pip install --no-cache-dir -c requirements-dev.txt ".[s3]"

FROM python:3.13-slim
COPY --from=build /opt/ump /opt/ump
RUN useradd --create-home --uid 10001 ump && install -d -o ump -m 700 /data
USER ump
WORKDIR /data
ENV PATH=/opt/ump/bin:$PATH UMP_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
CMD ["ump", "web", "--bind", "0.0.0.0:8000"]
