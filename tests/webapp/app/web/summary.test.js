import assert from 'node:assert';
import test from 'node:test';
import { summary } from './summary.js';

test('counts what is bought', () => {
  assert.equal(summary([{ bought: true }, { bought: false }]), '1 of 2 bought');
});
