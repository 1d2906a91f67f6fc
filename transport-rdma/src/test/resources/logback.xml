<!-- For the checks in the guest, which run on the command's libraries. -->
<configuration>
  <appender name="err" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder>
      <pattern>%d{HH:mm:ss.SSS} %level %logger{0}: %msg%n</pattern>
    </encoder>
  </appender>
  <root level="${KVBRIDGE_LOG:-error}">
    <appender-ref ref="err"/>
  </root>
</configuration>
