<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- A Go template: servers.Maven fills in the dependencies. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>rowcast</groupId>
  <artifactId>class-path</artifactId>
  <version>1</version>
  <dependencies>
    {{- range .}}
    <dependency>
      <groupId>{{index . 0}}</groupId>
      <artifactId>{{index . 1}}</artifactId>
      <version>{{index . 2}}</version>
    </dependency>
    {{- end}}
  </dependencies>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.11.0</version>
      </plugin>
      <plugin>
        <artifactId>maven-enforcer-plugin</artifactId>
        <version>3.8.0</version>
        <configuration>
          <rules>
            <requireJavaVersion><version>25</version></requireJavaVersion>
            <requireMavenVersion><version>3.10</version></requireMavenVersion>
          </rules>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
