import { expect, test } from '@playwright/test';

test('finds an item', async ({ page }) => {
  await page.goto('/');
  await expect(page.getByRole('searchbox')).toBeVisible();
  await page.getByRole('searchbox').fill('bre');
  await expect(page.getByRole('listitem')).toHaveText(['Bread']);
});
