<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- It has no parent, whose versions of JUnit, Jackson and Logback would be forced on whoever imports it. -->
  <groupId>io.kvbridge</groupId>
  <artifactId>kvbridge-bom</artifactId>
  <version>0.1.0</version>
  <packaging>pom</packaging>
  <description>One version for all of kvbridge's libraries.</description>

  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0</url>
    </license>
  </licenses>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-fencing</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-core</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-transport-tcp</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-transport-local</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-bindings</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-gpu</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-transport-rdma</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-transport-nixl</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-kv</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-store</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-embed</artifactId>
        <version>${project.version}</version>
      </dependency>
      <dependency>
        <groupId>io.kvbridge</groupId>
        <artifactId>kvbridge-micrometer</artifactId>
        <version>${project.version}</version>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <build>
    <pluginManagement>
      <plugins>
        <!-- "mvn spotless:apply" looks for the plugin in every module. -->
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
