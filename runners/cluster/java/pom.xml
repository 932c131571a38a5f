<?xml version="1.0" encoding="UTF-8"?>
<!-- The parent of each engine's adapter. It compiles the sources of this folder into the adapter's
     own jar, so that one file holds all the Java of a job. scripts/adapters.sh runs the build. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <groupId>joist</groupId>
  <artifactId>joist-cluster</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <joist.output>${project.basedir}/../../../build/${project.artifactId}</joist.output>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
  </properties>

  <build>
    <directory>${joist.output}</directory>
    <finalName>${project.artifactId}</finalName>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <version>3.13.0</version>
        <configuration>
          <proc>none</proc>
          <compileSourceRoots>
            <root>${project.basedir}/src/main/java</root>
            <root>${project.basedir}/../../cluster/java/src/main/java</root>
          </compileSourceRoots>
          <compilerArgs>
            <arg>-Xlint:all</arg>
            <arg>-Werror</arg>
            <!-- Otherwise each job's class loader generates code for every concatenation. -->
            <arg>-XDstringConcat=inline</arg>
          </compilerArgs>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <version>3.4.2</version>
        <configuration>
          <archive>
            <addMavenDescriptor>false</addMavenDescriptor>
            <manifest>
              <mainClass>${joist.mainClass}</mainClass>
            </manifest>
          </archive>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
