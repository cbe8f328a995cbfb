import { expect, test } from '@playwright/test';

test('remembers what is bought', async ({ page }) => {
  await page.goto('/');
  await expect(page.getByLabel('Apples')).toBeVisible();
  await page.getByLabel('Apples').click();
  await expect(page.getByRole('status')).toContainText('1 of');
  await page.reload();
  await expect(page.getByLabel('Apples')).toBeChecked();
});
