<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.kvbridge</groupId>
    <artifactId>kvbridge-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>kvbridge-store</artifactId>
  <description>A prefix cache that engines share, whose hits are never wrong.</description>

  <properties>
    <test.jvm.options>--enable-native-access=ALL-UNNAMED</test.jvm.options>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-kv</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-transport-tcp</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-doubles</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-conformance</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-transport-local</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
