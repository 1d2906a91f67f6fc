<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.kvbridge</groupId>
    <artifactId>kvbridge-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>kvbridge-doubles</artifactId>
  <description>Test doubles of native libraries. Never shipped.</description>

  <dependencies>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-core</artifactId>
    </dependency>
  </dependencies>
  <properties>
    <unpublished>true</unpublished>
  </properties>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <!-- The GPU doubles run the real kernel's source. -->
      <resource>
        <directory>../gpu/src/main/c</directory>
        <includes>
          <include>copy_pieces.h</include>
        </includes>
        <targetPath>io/kvbridge/doubles/gpu</targetPath>
      </resource>
    </resources>
  </build>
</project>
