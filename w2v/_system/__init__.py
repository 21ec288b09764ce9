"""Private: what the machine gives (CPUs, memory, threads, ranks), and messages to the user."""
