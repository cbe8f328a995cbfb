"""Whether checks notice a change of the work. It takes trees and checks, and knows no feature list."""
