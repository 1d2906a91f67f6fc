<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.kvbridge</groupId>
    <artifactId>kvbridge-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>kvbridge-store-testing</artifactId>
  <description>What the tests of the store's tiers share, and the tests of the disk tier. Not shipped.</description>

  <properties>
    <unpublished>true</unpublished>
    <test.jvm.options>--enable-native-access=ALL-UNNAMED</test.jvm.options>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-store</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-store-uring</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
