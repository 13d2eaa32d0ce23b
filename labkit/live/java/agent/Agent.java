import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** Goes into every JVM. It ends the JVM when stdin closes, which it does however the parent ends. It also reports heap
 * and GC from inside, since remote JMX would listen on every interface. */
public final class Agent {
  public static void premain(String folder) {
    daemon(() -> {
      try {
        System.in.transferTo(OutputStream.nullOutputStream());
      } catch (IOException closed) {
        // as good as its end
      }
      ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
      Runtime.getRuntime().halt(1);
    });
    daemon(() -> {
      try (PrintStream out = new PrintStream(folder + "/" + ProcessHandle.current().pid() + ".jvm")) {
        while (true) {
          long heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
          long collecting = ManagementFactory.getGarbageCollectorMXBeans().stream()
              .mapToLong(GarbageCollectorMXBean::getCollectionTime).sum();
          out.print(heap + " " + collecting + "\n");
          Thread.sleep(500);
        }
      } catch (IOException | InterruptedException error) {
        error.printStackTrace();
      }
    });
  }

  private static void daemon(Runnable work) {
    Thread thread = new Thread(work, "labkit");
    thread.setDaemon(true);
    thread.start();
  }
}
