<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.kvbridge</groupId>
    <artifactId>kvbridge-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>kvbridge-benchmarks</artifactId>
  <description>JMH benchmarks, scale benchmarks and the JUCX baseline. Not shipped.</description>

  <properties>
    <unpublished>true</unpublished>
    <jmh.version>1.37</jmh.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-store-s3</artifactId>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-transport-tcp</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-transport-local</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-conformance</artifactId>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-core</artifactId>
      <version>${jmh.version}</version>
    </dependency>
    <dependency>
      <groupId>org.openucx</groupId>
      <artifactId>jucx</artifactId>
      <version>1.18.1</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <annotationProcessorPaths combine.children="append">
            <path>
              <groupId>org.openjdk.jmh</groupId>
              <artifactId>jmh-generator-annprocess</artifactId>
              <version>${jmh.version}</version>
            </path>
          </annotationProcessorPaths>
        </configuration>
      </plugin>
      <!-- For the run script. -->
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <executions>
          <execution>
            <phase>package</phase>
            <goals>
              <goal>build-classpath</goal>
            </goals>
            <configuration>
              <includeScope>runtime</includeScope>
              <outputFile>${project.build.directory}/class-path</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
