<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.kvbridge</groupId>
    <artifactId>kvbridge-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>kvbridge-kv</artifactId>
  <description>What a connector needs above bytes: model geometry, layouts, resharding, load or recompute.</description>

  <dependencies>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-core</artifactId>
    </dependency>
    <dependency>
      <groupId>tools.jackson.core</groupId>
      <artifactId>jackson-core</artifactId>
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
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
