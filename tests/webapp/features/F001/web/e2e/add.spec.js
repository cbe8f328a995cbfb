import { expect, test } from '@playwright/test';

test('adds an item', async ({ page }) => {
  await page.goto('/');
  await expect(page.getByLabel('New item')).toBeVisible();
  await page.getByLabel('New item').fill('Tea');
  await page.getByRole('button', { name: 'Add' }).click();
  await expect(page.getByRole('listitem').last()).toHaveText('Tea');
});
