FROM debian:12 AS build
COPY . /source
RUN /source/scripts/stage /stage

FROM scratch
COPY --from=build /stage /
USER 1000:1000
ENV PATH=/usr/bin
EXPOSE 8081 8085
ENTRYPOINT ["/usr/bin/downscaler"]
