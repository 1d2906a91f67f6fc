<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.kvbridge</groupId>
    <artifactId>kvbridge-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>kvbridge-bindings</artifactId>
  <description>Generated bindings to libibverbs, NIXL, CUDA and Level Zero, and their loading.</description>

  <properties>
    <test.jvm.options>--enable-native-access=ALL-UNNAMED</test.jvm.options>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-doubles</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
