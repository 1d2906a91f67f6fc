package io.kvbridge.bindings.threads;

/** Runs tasks that may block, in order, on a thread that exists only while it has work or is retained. */
public final class TaskThread {
    private static final long LINGER_MILLIS = 200;

    private final String name;
    private final TaskQueue tasks = new TaskQueue();
    private boolean running;
    private int holds;

    public TaskThread(String name) {
        this.name = name;
    }

    /**
     * If the thread cannot be started it throws, and the task will not run. While the thread is retained it cannot
     * fail.
     */
    public synchronized void execute(Task task) {
        start();
        tasks.add(task);
        notifyAll();
    }

    /** For a task that only waits for earlier ones. False if there is no thread, and so none of those. */
    public synchronized boolean executeIfRunning(Task task) {
        if (running) {
            execute(task);
        }
        return running;
    }

    /** Keeps the thread alive until {@link #release}, so that cleaning up later needs no new one. */
    public synchronized void retain() {
        start();
        holds++;
    }

    public synchronized void release() {
        holds--;
        notifyAll();
    }

    private void start() {
        if (!running) {
            Thread.ofPlatform().daemon().name(name).start(this::run);
            running = true;
        }
    }

    private void run() {
        while (true) {
            try {
                if (!tasks.runAll() && !awaitWork()) {
                    return;
                }
            } catch (InterruptedException e) {
                // Only having nothing to do ends this thread.
            } catch (RuntimeException | Error e) {
                Shortage.report(e);
                Shortage.pause();
            }
        }
    }

    /** False once the thread should end. */
    private synchronized boolean awaitWork() throws InterruptedException {
        for (boolean lingered = false; tasks.isEmpty(); ) {
            if (holds == 0 && lingered) {
                running = false;
                return false;
            }
            lingered = holds == 0;
            wait(lingered ? LINGER_MILLIS : 0);
        }
        return true;
    }
}
