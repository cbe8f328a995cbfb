const port = process.env.HARNESS_PORT ?? 8000;

export default {
  testDir: 'e2e',
  workers: 1,
  use: {
    baseURL: `http://127.0.0.1:${port}`,
    screenshot: 'on',
    launchOptions: { executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' },
  },
  webServer: { command: `python3 ../api/server.py ${port}`, url: `http://127.0.0.1:${port}`, stderr: 'ignore' },
};
