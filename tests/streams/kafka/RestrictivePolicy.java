import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Rejects some topic settings, as managed clusters do, for topics whose name starts with "managed". */
public class RestrictivePolicy implements CreateTopicPolicy {
  public void configure(Map<String, ?> config) {}

  public void close() {}

  public void validate(RequestMetadata request) {
    for (String name : new String[] {"min.insync.replicas", "unclean.leader.election.enable", "segment.bytes"}) {
      if (request.topic().startsWith("managed") && request.configs().containsKey(name)) {
        throw new PolicyViolationException("The request has a setting that cannot be changed.");
      }
    }
  }
}
