FROM --platform=$BUILDPLATFORM golang:1.27.3 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /preflux \
    -ldflags "-s -w -X github.com/preflux/preflux/internal/cli.release=$VERSION" ./cmd/preflux

# GitLab runs a job's script in the image's shell, so the image needs one.
FROM alpine:3.22
# A mounted checkout belongs to another user, and Git would refuse to read it. The
# cache is open to any user because --user may name one.
RUN apk add --no-cache ca-certificates git openssh-client \
    && git config --system --add safe.directory '*' \
    && adduser -D -u 65532 preflux \
    && install -d -m 1777 /cache
COPY --from=build /preflux /usr/local/bin/preflux
ENV XDG_CACHE_HOME=/cache
USER 65532:65532
WORKDIR /repo
ENTRYPOINT ["preflux"]
