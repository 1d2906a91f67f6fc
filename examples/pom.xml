<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.kvbridge</groupId>
    <artifactId>kvbridge-parent</artifactId>
    <version>0.2.0</version>
  </parent>

  <artifactId>kvbridge-examples</artifactId>
  <description>Programs that the docs quote.</description>

  <properties>
    <unpublished>true</unpublished>
    <!-- The optimizing compiler would change how Jlama rounds, at a moment that differs from run to run. -->
    <test.jvm.options>--enable-native-access=ALL-UNNAMED --add-modules=jdk.incubator.vector -XX:TieredStopAtLevel=1</test.jvm.options>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-kv</artifactId>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-store</artifactId>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-experts</artifactId>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-micrometer</artifactId>
    </dependency>
    <dependency>
      <groupId>io.kvbridge</groupId>
      <artifactId>kvbridge-transport-nixl</artifactId>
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
      <groupId>com.github.tjake</groupId>
      <artifactId>jlama-core</artifactId>
      <version>0.8.4</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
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
