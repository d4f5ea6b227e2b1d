package api

import (
	"slices"
	"strings"
)

// conversion is how a value of the GraphQL API becomes the one that a webhook has.
type conversion int

const (
	unchanged conversion = iota
	lowerCase            // of an enum
	numericID            // of a global ID, such as gid://shopify/Order/7
	joined               // of a list of tags
	nested               // of an object or a list of objects
	paged                // of a connection. An object has one at most
)

// shopifyField is a field of a webhook, and the path of fields that has its value in the GraphQL API.
type shopifyField struct {
	name, path string
	conversion conversion
	fields     []shopifyField
}

// sameName gives the fields whose GraphQL name is the webhook's in camel case.
func sameName(names string) (fields []shopifyField) {
	for name := range strings.FieldsSeq(names) {
		words := strings.Split(name, "_")
		for i := 1; i < len(words); i++ {
			words[i] = strings.ToUpper(words[i][:1]) + words[i][1:]
		}
		fields = append(fields, shopifyField{name: name, path: strings.Join(words, "")})
	}
	return fields
}

// withIDs gives an object's fields: its two IDs, those of the same name, and others.
func withIDs(names string, others ...shopifyField) []shopifyField {
	ids := []shopifyField{{name: "id", path: "id", conversion: numericID}, {name: "admin_graphql_api_id", path: "id"}}
	return slices.Concat(ids, sameName(names), others)
}

func renamed(name, path string) shopifyField { return shopifyField{name: name, path: path} }
func enum(name, path string) shopifyField {
	return shopifyField{name: name, path: path, conversion: lowerCase}
}
func money(name, bag string) shopifyField { return renamed(name, bag+".shopMoney.amount") }
func idOf(name, object string) shopifyField {
	return shopifyField{name: name, path: object + ".id", conversion: numericID}
}

func address(name, path string) shopifyField {
	fields := sameName("name first_name last_name company address1 address2 city province province_code country zip phone")
	return shopifyField{name, path, nested, append(fields, renamed("country_code", "countryCodeV2"))}
}

func attributes(name string) shopifyField {
	return shopifyField{name, "customAttributes", nested, []shopifyField{renamed("name", "key"), renamed("value", "value")}}
}

var (
	tags = shopifyField{name: "tags", path: "tags", conversion: joined}

	customerFields = withIDs("created_at updated_at first_name last_name note verified_email tax_exempt", enum("state", "state"),
		renamed("email", "defaultEmailAddress.emailAddress"), renamed("phone", "defaultPhoneNumber.phoneNumber"), address("default_address", "defaultAddress"))

	// saleFields are those that orders and draft orders share.
	saleFields = withIDs("name email created_at updated_at taxes_included tax_exempt", tags, renamed("currency", "currencyCode"), attributes("note_attributes"),
		money("subtotal_price", "subtotalPriceSet"), money("total_tax", "totalTaxSet"), money("total_price", "totalPriceSet"),
		address("billing_address", "billingAddress"), address("shipping_address", "shippingAddress"), shopifyField{"customer", "customer", nested, customerFields})

	lineItemFields = withIDs("name title variant_title sku vendor quantity requires_shipping taxable", renamed("gift_card", "isGiftCard"), attributes("properties"),
		money("price", "originalUnitPriceSet"), idOf("product_id", "product"), idOf("variant_id", "variant"))
)

// shopifyKind is a kind of object, by the name that its webhooks' topics begin with.
type shopifyKind struct {
	// query fetches one, and typeName is in its global ID. list is empty unless it can be listed by the time of its change.
	query, typeName, list string
	fields                []shopifyField
}

var shopifyKinds = map[string]shopifyKind{
	"orders": {"order", "Order", "orders", slices.Concat(saleFields,
		sameName("phone note test confirmed confirmation_number po_number source_name processed_at cancelled_at closed_at customer_locale payment_gateway_names"),
		[]shopifyField{
			enum("financial_status", "displayFinancialStatus"), enum("display_fulfillment_status", "displayFulfillmentStatus"), enum("cancel_reason", "cancelReason"),
			renamed("presentment_currency", "presentmentCurrencyCode"), money("total_discounts", "totalDiscountsSet"),
			money("current_total_price", "currentTotalPriceSet"), money("total_outstanding", "totalOutstandingSet"),
			{"line_items", "lineItems", paged, slices.Concat(lineItemFields, sameName("current_quantity"), []shopifyField{money("total_discount", "totalDiscountSet")})},
		})},
	"draft_orders": {"draftOrder", "DraftOrder", "draftOrders", slices.Concat(saleFields, sameName("completed_at invoice_sent_at invoice_url"),
		[]shopifyField{renamed("note", "note2"), enum("status", "status"), idOf("order_id", "order"), {"line_items", "lineItems", paged, lineItemFields}})},
	"customers": {"customer", "Customer", "customers", customerFields},
	"products": {"product", "Product", "products", withIDs("title handle vendor product_type template_suffix created_at updated_at published_at",
		renamed("body_html", "descriptionHtml"), enum("status", "status"), tags,
		shopifyField{"options", "options", nested, sameName("name position values")},
		shopifyField{"variants", "variants", paged, withIDs("title sku barcode price compare_at_price position taxable inventory_quantity created_at updated_at",
			enum("inventory_policy", "inventoryPolicy"), idOf("inventory_item_id", "inventoryItem"))})},
	"collections": {"collection", "Collection", "", withIDs("title handle template_suffix updated_at", renamed("body_html", "descriptionHtml"))},
	"locations": {"location", "Location", "", withIDs("name created_at updated_at", renamed("active", "isActive"),
		renamed("address1", "address.address1"), renamed("address2", "address.address2"), renamed("city", "address.city"), renamed("zip", "address.zip"),
		renamed("province_code", "address.provinceCode"), renamed("country_code", "address.countryCode"), renamed("phone", "address.phone"))},
	"themes": {"theme", "OnlineStoreTheme", "", withIDs("name processing theme_store_id created_at updated_at", enum("role", "role"))},
	"inventory_items": {"inventoryItem", "InventoryItem", "", withIDs(
		"sku tracked requires_shipping country_code_of_origin province_code_of_origin harmonized_system_code created_at updated_at", renamed("cost", "unitCost.amount"))},
}
