"""Questions about a real stream: how disordered it is, what delay it needs, and what a job did to it."""
