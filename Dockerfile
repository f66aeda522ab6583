FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make build VERSION="$VERSION" && install -d -m 1777 /image/tmp

FROM scratch
# /tmp takes what does not fit in memory; nothing in it outlives the process.
COPY --from=build /image/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/rowcast /usr/local/bin/rowcast
ENV PATH=/usr/local/bin
USER 65532:65532
WORKDIR /etc/rowcast
EXPOSE 8081 8083
ENTRYPOINT ["rowcast"]
CMD ["run", "-c", "/etc/rowcast/rowcast.yaml"]
