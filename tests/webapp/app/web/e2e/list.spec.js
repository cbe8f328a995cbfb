import { expect, test } from '@playwright/test';

test('shows the items', async ({ page }) => {
  await page.goto('/');
  await expect(page.getByRole('listitem').first()).toHaveText('Milk');
});
