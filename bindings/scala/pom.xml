<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>org.mxweave</groupId>
  <artifactId>mxweave_3</artifactId>
  <version>1.9.1</version>
  <name>mxweave for Scala and Java</name>
  <description>MXNet's Scala API over mxweave's libmxnet.so. It needs JDK 25.</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
    </license>
  </licenses>

  <properties>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <scala.version>3.3.7</scala.version>
    <maven.compiler.release>25</maven.compiler.release>
    <mxweave.output>${project.basedir}/target</mxweave.output>
    <mxweave.generated>${mxweave.output}/generated</mxweave.generated>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.scala-lang</groupId>
      <artifactId>scala3-library_3</artifactId>
      <version>${scala.version}</version>
    </dependency>
    <!-- Reads the JSON in a variable's __init__. -->
    <dependency>
      <groupId>com.lihaoyi</groupId>
      <artifactId>ujson_3</artifactId>
      <version>4.4.3</version>
    </dependency>
    <!-- Only for the examples' command lines. -->
    <dependency>
      <groupId>com.github.scopt</groupId>
      <artifactId>scopt_3</artifactId>
      <version>4.1.0</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter-api</artifactId>
      <version>6.0.3</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <directory>${mxweave.output}</directory>
    <sourceDirectory>src/main</sourceDirectory>
    <testSourceDirectory>src/test</testSourceDirectory>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <version>3.6.4</version>
        <executions>
          <execution>
            <id>generate</id>
            <phase>generate-sources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>${java.home}/bin/java</executable>
              <arguments>
                <argument>--enable-native-access=ALL-UNNAMED</argument>
                <argument>-XX:TieredStopAtLevel=1</argument>
                <argument>-XX:+UseSerialGC</argument>
                <argument>${project.basedir}/src/build/Generate.java</argument>
                <argument>${mxweave.generated}</argument>
                <argument>${project.basedir}/../../docs/scala.md</argument>
              </arguments>
            </configuration>
          </execution>
          <!-- For ./run, which starts programs without Maven. -->
          <execution>
            <id>write-classpath</id>
            <phase>process-classes</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <executable>echo</executable>
              <arguments>
                <classpath/>
              </arguments>
              <outputFile>${mxweave.output}/classpath</outputFile>
            </configuration>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <groupId>net.alchim31.maven</groupId>
        <artifactId>scala-maven-plugin</artifactId>
        <version>4.9.10</version>
        <executions>
          <execution>
            <goals>
              <goal>compile</goal>
              <goal>testCompile</goal>
            </goals>
          </execution>
        </executions>
        <configuration>
          <sourceDir>${mxweave.generated}/main</sourceDir>
          <testSourceDir>${mxweave.generated}/test</testSourceDir>
          <compileOrder>ScalaThenJava</compileOrder>
          <args>
            <arg>-deprecation</arg>
            <arg>-feature</arg>
            <arg>-unchecked</arg>
            <arg>-Wunused:imports,privates</arg>
            <arg>-Werror</arg>
          </args>
          <javacArgs>
            <javacArg>-Xlint:deprecation,rawtypes,unchecked</javacArg>
            <javacArg>-Werror</javacArg>
          </javacArgs>
        </configuration>
      </plugin>

      <!-- The plugin above compiles the Java too, and there are no resources. -->
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-compile</id>
            <phase>none</phase>
          </execution>
          <execution>
            <id>default-testCompile</id>
            <phase>none</phase>
          </execution>
        </executions>
        <version>3.15.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-resources-plugin</artifactId>
        <version>3.4.0</version>
        <executions>
          <execution>
            <id>default-resources</id>
            <phase>none</phase>
          </execution>
          <execution>
            <id>default-testResources</id>
            <phase>none</phase>
          </execution>
        </executions>
      </plugin>

      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <version>3.5.6</version>
        <configuration>
          <argLine>
            --enable-native-access=ALL-UNNAMED -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
            --sun-misc-unsafe-memory-access=allow -Djdk.virtualThreadScheduler.parallelism=4
          </argLine>
          <failIfNoTests>true</failIfNoTests>
          <redirectTestOutputToFile>true</redirectTestOutputToFile>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
